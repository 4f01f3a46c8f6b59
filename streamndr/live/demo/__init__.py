"""What `streamndr demo` plays, and what it says about it."""
