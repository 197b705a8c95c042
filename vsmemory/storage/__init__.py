"""All SQL, the migrations, the embedded server and the outbox."""
