"""What every layer needs: errors, options, wording, output files and the process pool."""
