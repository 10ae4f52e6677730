sources += files(
  'admission.c', 'answer.c', 'authority.c', 'capture.c', 'client_hello.c', 'diagnose.c', 'dial.c',
  'dns.c', 'endpoint.c', 'exchange.c', 'gateway.c', 'headers.c', 'http1.c', 'http1_client.c',
  'http1_origin.c', 'http2.c', 'http2_client.c', 'http2_origin.c', 'inspect/actions.c',
  'inspect/auth.c', 'inspect/codec.c', 'inspect/events.c', 'inspect/graphql.c', 'inspect/hex.c',
  'inspect/keys.c', 'inspect/lane.c', 'inspect/matcher.c', 'inspect/model.c',
  'inspect/model_channel.c', 'inspect/push.c', 'inspect/reply.c', 'inspect/request.c',
  'inspect/sigv4.c', 'inspect/span.c', 'inspect/state.c', 'inspect/tools.c', 'inspect/tripwire.c',
  'inspect/wire.c', 'intake.c', 'judgement.c', 'keystore.c', 'later.c', 'link.c', 'listener.c',
  'lookup.c', 'mailbox.c', 'names.c', 'pem.c', 'pool.c', 'post.c', 'proxy.c', 'publish.c', 'race.c',
  'request.c', 'roots.c', 'sandbox.c', 'supervisor.c', 'tally.c', 'tls.c', 'tunnel.c',
  'websocket.c', 'caller.c', 'resolver.c',
)
