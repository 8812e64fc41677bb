"""From scores to the names of tracks, online and with hindsight."""
