"""The API's requests and responses. Clients import these, so they load no heavy library."""
