"""Data in, result out. This layer spends delta; `pacbound` exports its public names."""
