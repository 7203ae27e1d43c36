"""The release and publishing pipeline for protocol repos. Its public interface is the command line."""
