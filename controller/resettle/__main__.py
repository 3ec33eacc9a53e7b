from resettle.cli.main import main

main()
