sources += files('confined.c', 'pins.c', 'qemu.c', 'share.c')
