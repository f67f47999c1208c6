from flashlane.cli import main

main()
