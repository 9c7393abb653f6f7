from spvcfg._cli.main import launch

if __name__ == "__main__":
    launch()
