"""Gets people into their accounts: password resets, and the e-mails that carry those and invitations."""
