from gapcast.cli import main

main()
