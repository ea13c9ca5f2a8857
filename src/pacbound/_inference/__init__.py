"""The two talks. Data come in, a result goes out, and delta is spent here."""
