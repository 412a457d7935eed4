"""Everything that can lose money. No models, SQL or chat."""
