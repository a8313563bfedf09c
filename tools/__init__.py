"""Commands for those who maintain or teach the course. They are not part of the package."""
