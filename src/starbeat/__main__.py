from starbeat.cli import main

main()
