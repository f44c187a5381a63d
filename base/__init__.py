"""What every other folder may use, and that knows nothing of the IR: errors, files and progress."""
