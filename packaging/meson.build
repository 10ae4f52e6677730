datadir = get_option('datadir')
install_data(
  'completions/riegel.bash', rename: 'riegel', install_dir: datadir / 'bash-completion/completions',
)
install_data('completions/_riegel', install_dir: datadir / 'zsh/site-functions')
install_data('completions/riegel.fish', install_dir: datadir / 'fish/vendor_completions.d')
