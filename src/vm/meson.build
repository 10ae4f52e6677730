sources += files('confined.c', 'qemu.c', 'share.c')
