"""What a host is given and what it returns, and the steps that all hosts share."""
