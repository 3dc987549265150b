"""Long work as idempotent parts with receipts."""
