"""The DeschedulerPolicy schema, and the formats that are read into it."""
