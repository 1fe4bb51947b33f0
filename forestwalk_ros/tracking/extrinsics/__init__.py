"""The poses of several cameras, from the people who walk through their views."""
