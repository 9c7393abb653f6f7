"""From paths to binary modules, whatever form they are stored in."""
