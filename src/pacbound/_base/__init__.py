"""What every subject needs: threads, memory, checks of arguments, rounding and reports."""
