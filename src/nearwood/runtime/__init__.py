"""What every layer needs: errors, threads and progress."""
