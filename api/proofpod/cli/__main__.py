from proofpod.cli import main

main()
