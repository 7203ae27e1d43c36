from skill_sharing.cli.main import main

main(prog_name="skill-sharing")
