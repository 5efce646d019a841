"""From a recording to one answer."""
