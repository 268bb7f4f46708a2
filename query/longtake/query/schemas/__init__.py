"""The API's requests and responses. They import no heavy library, since clients use them."""
