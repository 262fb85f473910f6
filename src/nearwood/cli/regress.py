"""Fit a model to TRAIN and predict the number for each row of TEST, in order."""

import argparse

from nearwood.cli import classify

EXAMPLES = """
nearwood regress sold.csv for_sale.csv --target price
nearwood regress sold.xlsx new.csv --target price --interval 0.9 --keep address -o priced.xlsx
nearwood regress parts/ 'new/*.parquet' --target delay -k 10 --cluster local -o delays.parquet
"""

run = classify.run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    classify.add_arguments(parser, "regress")
    parser.set_defaults(task="regress")
