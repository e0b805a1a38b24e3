"""Mixed requests against a real server while its parts fail, with every reply checked from outside."""
