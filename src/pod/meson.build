sources += files(
  'agent.c', 'bridge.c', 'courier.c', 'gateway.c', 'keeper.c', 'line.c', 'meeting.c', 'parcel.c',
  'parcel_pack.c', 'parcel_unpack.c',
)
