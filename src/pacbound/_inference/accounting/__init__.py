"""What every certificate is made with: its budget, units, draws and statement."""
