version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # Transform shares its reply with TransformStream and its request with Apply, so that a client
    # needs one reader and one writer.
    - RPC_REQUEST_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
