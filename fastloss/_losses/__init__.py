"""The public losses, a file per family. Each is declared once, beside its function."""
