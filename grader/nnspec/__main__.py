from nnspec.cli.app import main

main()
