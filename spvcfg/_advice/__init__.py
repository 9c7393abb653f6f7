"""From violations and a trial repair to the findings that people read."""
