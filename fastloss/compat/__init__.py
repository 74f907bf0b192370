"""Drop-ins for SciPy, NumPy and scikit-learn: their signatures and conventions on our kernels."""
