"""What the tests share: servers, generated stubs and the examples in the docs."""
