sources += files('devcontainer.c', 'engine.c', 'engine_settings.c')
sources += files('vm_boot_files.c', 'vm_kernel.c', 'vm_machine.c', 'vm_settings.c')
sources += files('kube_manifest.c', 'kube_review.c', 'kubectl.c')
