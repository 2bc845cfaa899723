@echo off
rem Double-click to open Stepglass.
setlocal
set python=python
where py >nul 2>nul && set python=py -3
%python% --version >nul 2>nul || (
    echo Install Python 3.11 or later from python.org, and try again.
    pause
    exit /b 1
)
%python% "%~dp0start.py" %* || pause
