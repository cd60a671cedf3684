from .cli import main

# A local cluster's processes import this module again.
if __name__ == "__main__":
    main()
