"""Proposals by Kafka, as DataHub's own `datahub-kafka` sink sends them."""
