from applebot_verify.cli import main

main(prog_name="applebot-verify")
