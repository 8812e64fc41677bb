"""What the online tracker and hindsight share: state, filters and measures of similarity."""
