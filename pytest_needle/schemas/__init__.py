"""What the checks, the strategies and the toolkit all ask of a schema."""
