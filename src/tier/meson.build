sources += files('devcontainer.c', 'engine.c')
sources += files('vm_boot_files.c', 'vm_kernel.c', 'vm_machine.c', 'vm_settings.c')
