"""Implements `manage reset_link`, which is the way back in for an operator who has no mail server."""

from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser

from catalog_hub.operations.accounts import passwords
from tenants.inputs import Conflict


class Command(BaseCommand):
    help = "Print a one-time link with which an account's owner chooses a new password."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.stdout.write(passwords.link_for_the_operator(User.objects.get(username=options["email"].lower())))
        except User.DoesNotExist:
            raise CommandError(f"No account has the address {options['email']}.") from None
        except Conflict as error:
            raise CommandError(" ".join(error.messages)) from None
