"""Plain Python that every layer may use: types, errors, and the handling of arrays."""
