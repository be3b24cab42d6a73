version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # Transform and TransformStream share one reply, so that a client needs one reader for both.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
