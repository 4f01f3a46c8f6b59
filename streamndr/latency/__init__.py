"""Will the monitor fit in an audio callback on this machine, and how soon do its readings tell?"""
