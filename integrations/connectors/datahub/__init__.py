"""DataHub: assertions out by Rest.li, datasets in by GraphQL."""
